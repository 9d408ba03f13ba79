(status) => {
  window.stopping = Boolean(document.querySelector("#status progress"));
  return window.stopping ? STOPPING : status;
}
