"""What is known about languages and their text, whatever file it came from."""
