"""Fitting and running the models, in processes of their own.

Compiling, fitting and predicting can hold Python's interpreter lock for seconds, or crash. Neither
may delay a reading or a threshold alert.
"""
