"""The service with no room for its latest queries, to tell what keeping them costs."""

import runpy

from yails_service.store import traffic

traffic.N_QUERIES = 0
runpy.run_module("yails_service", run_name="__main__")
