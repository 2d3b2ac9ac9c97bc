import * as vscode from "vscode";
import { HandbellError } from "../../platform/errors";
import type { HubClient } from "../../protocol/client";
import { offer } from "../commands";
import type { EditorServices } from "../editor-services";

const HUB_SETTINGS = /^handbell\.(agents|checkpoints|checks|context|tasks|delegation|usage)\./;
const WRITTEN = "writtenSettings";

/** Copies the user's own settings, never a workspace's, to the hub's `config.json`. What was put there by hand stays. */
export function writeSettingsThrough({
  hub,
  context: { extension, globalState, subscriptions },
}: EditorServices): void {
  const sections: { properties: object }[] = extension.packageJSON.contributes.configuration;
  const names = sections.flatMap(({ properties }) => Object.keys(properties)).filter((name) => HUB_SETTINGS.test(name));

  const write = async (client: Pick<HubClient, "request">) => {
    const userValue = (name: string) => vscode.workspace.getConfiguration().inspect(name)?.globalValue;
    const set = names.filter((name) => userValue(name) !== undefined);
    const touched = [...set, ...globalState.get<string[]>(WRITTEN, [])];
    if (touched.length === 0) return;
    const changes = Object.fromEntries(touched.map((name) => [name.replace("handbell.", ""), userValue(name) ?? null]));
    try {
      // A wrong value is stored with the rest, and must be taken out again once the user has removed it.
      await globalState.update(WRITTEN, [...new Set(touched)]);
      await client.request("changeConfig", { changes });
      await globalState.update(WRITTEN, set);
    } catch (error) {
      if (error instanceof HandbellError && error.kind === "usage")
        void offer("error", `Not all of Handbell's settings were applied. ${error.message}`);
    }
  };

  hub.onConnect(write);
  const isOurs = (change: vscode.ConfigurationChangeEvent) => names.some((name) => change.affectsConfiguration(name));
  subscriptions.push(vscode.workspace.onDidChangeConfiguration((change) => isOurs(change) && write(hub)));
}
