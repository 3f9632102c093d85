"""One module for each job. The command line and the Python API both call these.

A job is a function that takes an `Invocation` and typed options, and returns a typed result, which
is also its JSON document. It prints nothing: one that takes a while reports to an observer.
"""
