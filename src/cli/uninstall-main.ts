// VS Code runs this once the extension has been removed.
import { ownEnvironment } from "../platform/environment";
import { StateFolder } from "../platform/state-folder";
import { DEFAULT_CONFIG } from "../protocol/config";
import { Connections } from "../sessions/setup/connections";

const env = ownEnvironment();
void new Connections(StateFolder.of(env), DEFAULT_CONFIG, env).disconnect();
