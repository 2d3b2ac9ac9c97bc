// Writes the icon and the chime in media/. Run it only to change them; it needs Chromium.
import { readFileSync, writeFileSync } from "node:fs";
import { chromium } from "playwright-core";
import { findChromium } from "./toolchain.mjs";

const RATE = 22_050;
/** A small bell's partials: frequency, loudness, and how fast each fades. */
const PARTIALS = [
  [1175, 1, 5],
  [2350, 0.3, 8],
  [3525, 0.25, 11],
  [5170, 0.08, 16],
];

function chime() {
  const strike = (t) =>
    t < 0
      ? 0
      : Math.min(1, t * 400) *
        PARTIALS.reduce(
          (sum, [hz, level, fade]) => sum + level * Math.exp(-fade * t) * Math.sin(2 * Math.PI * hz * t),
          0,
        );
  const samples = Int16Array.from(
    { length: RATE },
    (_, n) => 6000 * (strike(n / RATE) + 0.8 * strike(n / RATE - 0.16)) * (1 - (n / RATE) ** 4),
  );
  const numbers = (Type, ...values) => Buffer.from(Type.from(values).buffer);
  return Buffer.concat([
    ...[
      Buffer.from("RIFF"),
      numbers(Uint32Array, 36 + samples.byteLength),
      Buffer.from("WAVEfmt "),
      numbers(Uint32Array, 16),
    ],
    ...[numbers(Uint16Array, 1, 1), numbers(Uint32Array, RATE, RATE * 2), numbers(Uint16Array, 2, 16)],
    ...[Buffer.from("data"), numbers(Uint32Array, samples.byteLength), Buffer.from(samples.buffer)],
  ]);
}

writeFileSync("media/chime.wav", chime());

const browser = await chromium.launch({ executablePath: findChromium(), args: ["--disable-background-networking"] });
const page = await browser.newPage({ viewport: { width: 256, height: 256 } });
await page.setContent(`<style>body { margin: 0; height: 256px; display: grid; place-items: center; color: #f5c451 }
  div { position: fixed; inset: 0; z-index: -1; border-radius: 48px; background: #1f2a44 } svg { width: 184px; height: 184px }</style>
  <div></div>${readFileSync("media/handbell.svg", "utf8")}`);
await page.screenshot({ path: "media/icon.png", omitBackground: true });
await browser.close();
