// VS Code runs this once the extension has been removed.
import { writeFile } from "node:fs";
import { ownEnvironment } from "../platform/environment";
import { UNINSTALLED_MARKER } from "../platform/installation/removal";
import { StateFolder } from "../platform/state-folder";
import { DEFAULT_CONFIG } from "../protocol/config";
import { Connections } from "../sessions/setup/connections";

const env = ownEnvironment();
const state = StateFolder.of(env);
// Agents that are running keep their hooks, and no window will come to review their writes.
writeFile(state.file(UNINSTALLED_MARKER), "", { mode: 0o600 }, () => {});
void new Connections(state, DEFAULT_CONFIG, env).disconnect();
