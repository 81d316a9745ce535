"""What a method is written against."""
