() => {
  // On a phone the result lies below the settings, out of sight.
  const status = document.getElementById("status");
  if (status.getBoundingClientRect().top > innerHeight - 100) status.scrollIntoView({ behavior: "smooth" });
  return STATUS;
}
