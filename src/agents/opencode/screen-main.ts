// The plugin in OpenCode's terminal interface, which alone knows the session that a person has open.
import { type Fields, fieldsOf, stringOf } from "../../platform/json";
import { StateFolder } from "../../platform/state-folder";
import { ownerFileWriter, SCREEN } from "./owner-files";
import { endOfflineStart } from "./plugin-packages";

const LOOK_EVERY_MS = 100;

interface ScreenApi {
  route: { current: { name: string; params?: Fields } };
  state: { path: { directory?: string } };
  client: { session: { get(request: { sessionID: string }): Promise<{ data?: Fields }> } };
  lifecycle: { onDispose(listener: () => void): unknown };
}

export function activate(api: ScreenApi, stateFolder: string): void {
  endOfflineStart();
  const write = ownerFileWriter(new StateFolder(stateFolder), SCREEN, api.state.path.directory || process.cwd());
  let route: string | undefined;
  let isFirst = true;

  const topOf = async (sessionID: string): Promise<string> => {
    const parent = stringOf((await api.client.session.get({ sessionID }).catch(() => undefined))?.data?.parentID);
    return parent ? topOf(parent) : sessionID;
  };
  const look = async () => {
    const { name, params } = api.route.current;
    const now = name === "home" ? "" : stringOf(fieldsOf(params).sessionID);
    // Another plugin's page leaves the session open. While OpenCode starts, an id may be a placeholder.
    if (now === undefined || now === route || (now && !now.startsWith("ses"))) return;
    route = now;
    isFirst &&= !now;
    const id = now ? await topOf(now) : undefined;
    if (route === now) write({ shown: { id, isFirst, since: Date.now() } });
  };

  const lookHarmlessly = () => void look().catch(() => {});
  const timer = setInterval(lookHarmlessly, LOOK_EVERY_MS).unref();
  lookHarmlessly();
  api.lifecycle.onDispose(() => {
    clearInterval(timer);
    write(undefined);
  });
}
