"""The oxygen forecast. `limnos.Forecaster` is its public face."""
