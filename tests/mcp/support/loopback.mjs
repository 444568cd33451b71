// Preloaded into an HTTP server. server-everything takes a port and listens on every interface;
// this puts it on a free loopback port, which the parent is told.
import { Server } from "node:net";

const listen = Server.prototype.listen;
Server.prototype.listen = function () {
  return listen.call(this, 0, "127.0.0.1", () => process.send(this.address()));
};
process.on("disconnect", () => process.exit());
