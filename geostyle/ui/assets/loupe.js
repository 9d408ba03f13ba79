// Engravings side by side, with one loupe that shows the same place in each. The value is a list of
// {caption, small, large}: the loupe reads a sharper drawing of the same plate.
const POWER = 3.5;
root.innerHTML = `<style>${style}</style><div class="proofs"></div>`;
const proofs = root.querySelector(".proofs");

function receive() {
  proofs.replaceChildren(...(props.value || []).map(({ caption, small, large }) => {
    const figure = document.createElement("figure");
    figure.innerHTML = '<div class="proof"><img draggable="false"><div class="loupe"></div></div><figcaption></figcaption>';
    Object.assign(figure.querySelector("img"), { src: small, alt: caption });
    figure.querySelector("figcaption").textContent = caption;
    figure.querySelector(".loupe").style.backgroundImage = `url(${large})`;
    return figure;
  }));
}

proofs.addEventListener("pointermove", ({ target, clientX, clientY }) => {
  proofs.classList.toggle("looking", target.tagName === "IMG");
  if (target.tagName !== "IMG") return;
  const box = target.getBoundingClientRect(), x = clientX - box.left, y = clientY - box.top;
  proofs.querySelectorAll(".loupe").forEach((loupe) => Object.assign(loupe.style, {
    left: `${x}px`,
    top: `${y}px`,
    backgroundSize: `${box.width * POWER}px ${box.height * POWER}px`,
    backgroundPosition: `${loupe.clientWidth / 2 - x * POWER}px ${loupe.clientHeight / 2 - y * POWER}px`,
  }));
});
proofs.addEventListener("pointerleave", () => proofs.classList.remove("looking"));
watch("value", receive);
receive();
