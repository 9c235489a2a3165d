"""What is known about water, apart from any file or model."""
