"""Speed and accuracy targets, each measured against its peer in the same run."""
