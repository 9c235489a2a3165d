"""The soft sensor's parts. `limnos.models.soft_sensor.SoftSensor` puts them together."""
