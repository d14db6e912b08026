"""The models. Each is a module that declares a `problem.Model`, and a row of the table in `methods`."""
