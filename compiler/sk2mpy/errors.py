class CompileError(ValueError):
    """The estimator, its samples or an option cannot be compiled. The message says why."""
