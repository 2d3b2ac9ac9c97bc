import { existsSync, mkdirSync, realpathSync, unlinkSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./toolchain.mjs";

/**
 * To build what `npm install -g git+…` has cloned, npm runs a second install that is global too, and so links the clone
 * where the package belongs. It would then unpack through that link, and delete the clone. This puts the folder back.
 */
export function unlinkTemporaryClone() {
  const prefix = process.env.npm_config_global_prefix;
  if (!prefix || !/[\\/]_cacache[\\/]tmp[\\/]git-clone\w+$/.test(ROOT)) return;
  const installed = join(prefix, process.platform === "win32" ? "" : "lib", "node_modules", "handbell");
  if (!existsSync(installed) || realpathSync(installed) !== realpathSync(ROOT)) return;
  unlinkSync(installed);
  mkdirSync(installed);
}
