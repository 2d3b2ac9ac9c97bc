import { globSync } from "node:fs";
import { join, resolve } from "node:path";
import { type Environment, expandHome } from "../../platform/environment";
import { unlessItFails } from "../../platform/errors";
import { readText } from "../../platform/files";

/** The names in the user's SSH config and the files that it includes. A pattern names no machine. */
export function hostsInSshConfig(env: Environment): string[] {
  const folder = expandHome("~/.ssh", env);
  const files = new Set([join(folder, "config")]);
  const hosts = new Set<string>();
  for (const file of files) {
    for (const [, keyword = "", rest = ""] of (unlessItFails(() => readText(file)) ?? "").matchAll(
      /^[ \t]*(host|include)[ \t=]+([^#\r\n]*)/gim,
    )) {
      const words = rest.match(/"[^"]*"|\S+/g)?.map((word) => word.replaceAll('"', "")) ?? [];
      if (keyword.toLowerCase() === "host")
        for (const word of words.filter((one) => !/[*?!]/.test(one))) hosts.add(word);
      else
        for (const path of globSync(
          words.map((word) => (word.startsWith("~") ? expandHome(word, env) : resolve(folder, word))),
        ).sort())
          files.add(path);
    }
  }
  return [...hosts];
}
