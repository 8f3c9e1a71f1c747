"""The app: a page in the browser that edits a study file, and fits it through the API.

The server loads no model and reads no data. It leaves that to two worker processes, whose work is in `jobs/`.
"""
