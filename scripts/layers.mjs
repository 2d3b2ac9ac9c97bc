// The one list of layers, and the linter's rules that follow from it.
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join, posix } from "node:path";

/** A folder of `src` may import those before it. */
const LAYERS = [
  "platform",
  "protocol",
  "keeper",
  "agents",
  "transcripts",
  "sessions",
  "checkout",
  "context",
  "tasks",
  "hub",
  "cli",
  "editor",
];
/** Every other folder of `src/agents` is one agent's. */
const SHARED_BY_AGENTS = ["agents/connecting"];
/** The editor reaches the rest through the hub. */
const OPEN_TO_EDITOR = ["platform", "protocol", "keeper/client", "keeper/messages", "editor"];

/** Writes the part of Biome's configuration that keeps imports pointing down, which `biome.json` extends. */
export function writeLayerRules(root) {
  const namesIn = (folder, isWanted = () => true) =>
    readdirSync(join(root, "src", folder), { withFileTypes: true })
      .filter(isWanted)
      .map(({ name }) => posix.join(folder, name.replace(/\.ts$/, "")));
  const foldersIn = (folder) => namesIn(folder, (entry) => entry.isDirectory());
  const withAllBelow = (folder) => [folder, ...foldersIn(folder).flatMap(withAllBelow)];
  const unlisted = foldersIn("").find((folder) => !LAYERS.includes(folder));
  if (unlisted) throw new Error(`Give src/${unlisted} a place among the layers in scripts/layers.mjs.`);

  const forbiddenTo = (folder) => {
    const [layer] = folder.split("/");
    const isOwn = (other) => `${folder}/`.startsWith(`${other}/`);
    const notOwn = (others) => others.filter((other) => !isOwn(other));
    if (layer === "editor") {
      const parts = LAYERS.flatMap((other) => (other === "keeper" ? namesIn(other) : other));
      return {
        "The editor reaches the rest through the hub.": parts.filter((part) => !OPEN_TO_EDITOR.includes(part)),
        "The editor's features share only what lies in src/editor itself.": notOwn(foldersIn("editor")),
      };
    }
    return {
      "A layer imports only those before it in scripts/layers.mjs.": [
        ...LAYERS.slice(LAYERS.indexOf(layer) + 1),
        "extension",
      ],
      // The list of agents is the one file that knows them all.
      "Go through the Agent interface.":
        folder === "agents" ? [] : notOwn(foldersIn("agents")).filter((other) => !SHARED_BY_AGENTS.includes(other)),
    };
  };

  const overrideFor = (folder) => {
    const specifiersOf = (target) =>
      [posix.relative(folder, target).replace(/^(?!\.\.)/, "./")].flatMap((path) => [path, `${path}/**`]);
    const patterns = Object.entries(forbiddenTo(folder))
      .filter(([, targets]) => targets.length > 0)
      .map(([message, targets]) => ({ message, group: targets.flatMap(specifiersOf) }));
    const paths = folder.startsWith("editor") ? {} : { vscode: "Only the editor's layer imports vscode." };
    const noRestrictedImports = { level: "error", options: { paths, patterns } };
    return { includes: [`src/${folder}/*.ts`], linter: { rules: { style: { noRestrictedImports } } } };
  };

  mkdirSync(join(root, ".tools"), { recursive: true });
  writeFileSync(
    join(root, ".tools/layers.json"),
    JSON.stringify({ overrides: LAYERS.flatMap(withAllBelow).map(overrideFor) }),
  );
}
