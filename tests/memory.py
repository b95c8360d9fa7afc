import tracemalloc


def with_peak_memory(function, *args, **options):
    """The function's result, and the most bytes that it held."""
    tracemalloc.start()
    try:
        return function(*args, **options), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
