() => {
  const status = document.getElementById("status");
  window.stopping &&= status.textContent.includes("Stopping");
  // On a phone the result lies below the settings, out of sight.
  if (status.getBoundingClientRect().top > innerHeight - 100) status.scrollIntoView({ behavior: "smooth" });
  return STATUS;
}
