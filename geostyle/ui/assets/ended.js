() => {
  // Gradio reports a cancelled job as failed, more than once, when the server has let go of it.
  return window.stopping ? STOPPED : FAILED;
}
