// A tap shows a figure at its full size, in a box that scrolls sideways. Another tap undoes it.
document.addEventListener("click", (event) => {
  const link = event.target.closest(".cell_output a.image-reference");
  if (link && matchMedia("(max-width: 46em)").matches) {
    event.preventDefault();
    link.classList.toggle("enlarged");
  }
});
