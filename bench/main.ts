// `npm run bench [-- PART…]` prints the table of docs/contributing/performance.md. It runs on Linux, and `scale` needs 14 GB of disk.
import { cpus } from "node:os";
import { checkpoints } from "./checkpoints";
import { echo } from "./echo";
import { editor } from "./editor";
import { hooks } from "./hooks";
import { hosts } from "./hosts";
import { listing, listingAtScale } from "./listing";
import { opencodeListing } from "./opencode-listing";
import { scale } from "./scale";
import { usage } from "./usage";
import { worktrees } from "./worktrees";

const PARTS = {
  listing,
  opencodeListing,
  usage,
  hooks,
  checkpoints,
  worktrees,
  echo,
  editor,
  hosts,
  scale,
  listingAtScale,
};

async function main(names: string[]) {
  const unknown = names.find((name) => !Object.hasOwn(PARTS, name));
  if (unknown) throw new Error(`There is no part "${unknown}". Choose from ${Object.keys(PARTS).join(", ")}.`);
  console.log(
    `Node ${process.versions.node}, ${cpus().length} cores of ${cpus()[0].model}\n\n| Work | Target | Measured | Met |\n|---|---|---|---|`,
  );
  for (const name of names.length > 0 ? names : Object.keys(PARTS)) await PARTS[name]();
  process.exit();
}

void main(process.argv.slice(2));
