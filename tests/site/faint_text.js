// The visible texts whose contrast with their ground is under WCAG's 4.5:1.
() => {
  const pixel = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });

  // Paints the colours over each other, and gives the result's relative luminance.
  function luminance(colours, lastOpacity) {
    colours.forEach((colour, index) => {
      pixel.globalAlpha = index === colours.length - 1 ? lastOpacity : 1;
      pixel.fillStyle = colour;
      pixel.fillRect(0, 0, 1, 1);
    });
    const linear = (x) => (x <= 0.04045 ? x / 12.92 : ((x + 0.055) / 1.055) ** 2.4);
    const [red, green, blue] = [...pixel.getImageData(0, 0, 1, 1).data].map((x) => linear(x / 255));
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  }

  const known = new Map();
  function contrast(element) {
    const grounds = [];
    let opacity = 1;
    for (let x = element; x; x = x.parentElement) {
      grounds.unshift(getComputedStyle(x).backgroundColor);
      opacity *= getComputedStyle(x).opacity;
    }
    const colours = ["white", ...grounds, getComputedStyle(element).color];
    const key = `${colours} ${opacity}`;
    if (!known.has(key)) {
      const pair = [luminance(colours, opacity), luminance(colours.slice(0, -1), 1)];
      known.set(key, (Math.max(...pair) + 0.05) / (Math.min(...pair) + 0.05));
    }
    return known.get(key);
  }

  document.querySelectorAll("details").forEach((x) => (x.open = true));
  const hasText = (x) => [...x.childNodes].some((y) => y.nodeType === Node.TEXT_NODE && y.data.trim());
  const isShown = (x) => x.checkVisibility({ visibilityProperty: true, opacityProperty: true });
  return [...document.body.querySelectorAll("*")]
    .filter((x) => hasText(x) && isShown(x) && contrast(x) < 4.5)
    .map((x) => `${x.tagName}.${x.className} ${contrast(x).toFixed(1)}: ${x.textContent.slice(0, 30)}`);
}
