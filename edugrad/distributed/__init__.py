"""Several processes that train one model, talking through MPI."""
