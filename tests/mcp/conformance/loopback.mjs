// Preloaded into the suite, whose servers would otherwise listen on every interface.
import { Server } from "node:net";

// With an address, listen() looks it up first, but the suite reads its port at once. _listen2 is
// the step that binds.
const bind = Server.prototype._listen2;
Server.prototype._listen2 = function (address, port, family, ...rest) {
  return bind.call(this, address ?? "127.0.0.1", port, address ? family : 4, ...rest);
};
