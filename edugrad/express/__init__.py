"""The express lane: the steps of the dispatcher and the engine, written out flat for the usual case.

On small tensors the time goes to Python's function calls, and not to NumPy. The core is made of many small
functions so that it can be read and rebuilt, and it is the definition: tests hold this package equal to it,
to the last bit. The lane is closed while an observer watches, and while a learner's code is installed.
"""
