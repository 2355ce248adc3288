"""An algorithm that has nothing but a view, to show that the shell needs only `Views`."""
