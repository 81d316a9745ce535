import inspect


def arguments(step):
    """A step's inputs by the names of its function's parameters, so that no test pins an order."""
    return inspect.signature(step.function).bind(*step.inputs).arguments
