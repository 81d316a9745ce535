"""The check that a backbone names modules whose hooks always run."""

from backbone_checks import FORWARD, dev_batch


def check_layer_ends(backbone, count):
    ends, seen = backbone.layer_ends(), set()
    for end, _ in ends:
        end.register_forward_hook(lambda part, _, output: seen.add((part, output.shape[-1])))
    batch = dev_batch(backbone)
    backbone.predict(batch)
    assert (seen, len(seen)) == (set(ends), count)
    seen.clear()
    scorer = backbone.scorer(FORWARD)
    scorer.start(batch.source)
    scorer.step(None)
    assert seen == set(ends)
