"""The files and the device that every pretrained model needs, also that of a metric."""
