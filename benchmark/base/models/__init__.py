"""What every pretrained model needs, a metric's too: its files, and a device to run on."""
