"""The web page: a Gradio app for strangers, built on the public API alone."""
