import assert from "node:assert/strict";
import * as fc from "fast-check";
import { readLines } from "../../src/platform/lines";

describe("reading lines", () => {
  const text = fc.string({ unit: fc.constantFrom("a", "é", "😀", "\r", "\0", "\n", "\n"), maxLength: 60, size: "max" });
  const size = fc.integer({ min: 1, max: 24 });

  /** A file that gives at most `most` bytes to one read, as any may. */
  const fileOf = (bytes: Buffer, most: number) => ({
    read: async (buffer, at, length, position) => ({
      bytesRead: bytes.subarray(position, position + Math.min(length, most)).copy(buffer, at),
    }),
  });

  it("gives each line once at its offset, or counts it as too long, however the file grows and is read", async () => {
    const limits = fc.record({ chunkBytes: size, maxLineBytes: size });
    const property = fc.asyncProperty(text, fc.array(fc.nat(100)), limits, size, async (whole, ends, limit, most) => {
      const bytes = Buffer.from(whole);
      const given = [];
      let [start, skipped, rest] = [0, 0, ""];
      for (const end of [...ends.sort((a, b) => a - b), bytes.length + 100]) {
        const read = await readLines(fileOf(bytes, most), { start, end, ...limit }, (line, offset) =>
          given.push([line.toString(), offset]),
        );
        [start, skipped, rest] = [read.offset, skipped + read.oversized, read.rest.toString()];
      }

      const fits = (line: string) => Buffer.byteLength(line) <= limit.maxLineBytes;
      const lines = [...whole.matchAll(/([^\n]*)\n/g)].map(({ 1: line, index }) => [
        line,
        Buffer.byteLength(whole.slice(0, index)),
      ]);
      const unfinished = whole.split("\n").at(-1);
      assert.deepEqual(
        given,
        lines.filter(([line]) => fits(line)),
      );
      assert.deepEqual(
        [skipped, start, rest],
        [lines.length - given.length, bytes.lastIndexOf("\n") + 1, fits(unfinished) ? unfinished : ""],
      );
    });
    await fc.assert(property, { seed: 7, numRuns: 1000 });
  });
});
