// Labels as outlines, so that the stain can be seen.

// In pixels of the screen, for both classes' colours side by side.
const WIDTH = 4;

// Clears each pixel of a canvas whose neighbours that far away have its own colour.
export function hollow(context) {
  const { width, height } = context.canvas;
  const picture = context.getImageData(0, 0, width, height);
  const pixels = new Uint32Array(picture.data.buffer);
  const filled = pixels.slice();
  const reach = Math.max(Math.round((WIDTH * devicePixelRatio) / 2), 1);
  for (let y = 0, at = 0; y < height; y++) {
    for (let x = 0; x < width; x++, at++) {
      const own = filled[at];
      const inside =
        (x < reach || filled[at - reach] === own) &&
        (x >= width - reach || filled[at + reach] === own) &&
        (y < reach || filled[at - reach * width] === own) &&
        (y >= height - reach || filled[at + reach * width] === own);
      if (inside) pixels[at] = 0;
    }
  }
  context.putImageData(picture, 0, 0);
}
