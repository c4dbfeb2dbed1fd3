"""HTTP. `app` puts it together; each request passes `dispatch` and reaches a thin route."""
