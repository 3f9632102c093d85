"""Makes pytest put this folder on `sys.path`, so that every suite can import the modules in it.

Nothing is imported here: a framework that fails to load must fail only the suites that use it.
"""
