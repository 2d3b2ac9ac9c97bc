// The manual as it goes into the VSIX, and the README as the extension's page.
import { spawnSync } from "node:child_process";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const FOLDER = "dist/manual";
const PARTS = ["README.md", "docs", "api", "media/screenshot.png", "media/conversation.png"];
const RELATIVE_LINK = /(!?)\[([^\]]*)\]\((?!\w+:|#)([^)]+)\)/g;

/** Gives the path of the extension's page, from `root`. */
export function writePackagedManual(root) {
  for (const part of PARTS) cpSync(join(root, part), join(root, FOLDER, part), { recursive: true });
  const page = `${FOLDER}/extension-page.md`;
  writeFileSync(join(root, page), extensionPageOf(root));
  return page;
}

/** VS Code shows only pictures and links that are on the web. With no address for them, it is better to have none. */
export function extensionPageOf(root) {
  const address = repositoryAddressOf(root);
  return readFileSync(join(root, "README.md"), "utf8").replace(RELATIVE_LINK, (_, isPicture, text, path) => {
    if (!address) return isPicture ? "" : text;
    return `${isPicture}[${text}](${address}/${isPicture ? "raw" : "blob"}/HEAD/${path})`;
  });
}

/** Only the host and the path are taken, since a remote's address may hold a password. */
function repositoryAddressOf(root) {
  const { repository } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  const origin = () => spawnSync("git", ["config", "remote.origin.url"], { cwd: root, encoding: "utf8" }).stdout;
  const given = (repository?.url ?? repository ?? origin() ?? "").trim();
  const [, host, path] = /(?:^|[/@])(git(?:hub|lab)\.com)[:/](.+?)(?:\.git)?\/?$/.exec(given) ?? [];
  return host && `https://${host}/${path}${host === "gitlab.com" ? "/-" : ""}`;
}
