// Unpacks what runs.py packs, at once: a PNG would be decoded on another thread, and come later.

let pixels = null;

export function unpacked({ size: [width, height], palette }, buffer) {
  const runs = ArrayBuffer.isView(buffer) ? buffer : new DataView(buffer);
  const words = new DataView(runs.buffer, runs.byteOffset, runs.byteLength);
  if (pixels?.width !== width || pixels.height !== height) pixels = new ImageData(width, height);
  const [flat, colours] = [pixels.data, Uint8Array.from(palette)].map(
    (bytes) => new Uint32Array(bytes.buffer),
  );
  for (let at = 0, start = 0; at < words.byteLength; at += 4) {
    const run = words.getUint32(at, true);
    flat.fill(colours[run & 255], start, (start = run >>> 8));
  }
  const sheet = new OffscreenCanvas(width, height);
  sheet.getContext("2d").putImageData(pixels, 0, 0);
  return sheet.transferToImageBitmap();
}
