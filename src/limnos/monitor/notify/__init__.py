"""Getting word out: channels, the outbox that feeds them, and the heartbeat."""
