// Preloaded into a server that would listen on every address: gives it a free loopback port
// instead, and prints that.
import { Server } from "node:net";

const listen = Server.prototype.listen;
Server.prototype.listen = function () {
  return listen.call(this, 0, "127.0.0.1", () => console.error(`port=${this.address().port}`));
};
