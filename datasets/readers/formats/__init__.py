"""One reader for each file format, and the parts that several of them share."""
