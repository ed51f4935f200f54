/** The socket to Panelist. Each order is answered by one "done", in order. */
export class Link {
  #socket;
  #waiting = [];
  #pause = 250;

  constructor({ onOpen, onClose, onEvent }) {
    Object.assign(this, { onOpen, onClose, onEvent });
    this.#connect();
  }

  /** Resolves to an error's text, or to "" on success. */
  send(order) {
    return new Promise((resolve) => {
      const text = JSON.stringify({ id: crypto.randomUUID(), ...order }, (_, value) =>
        typeof value === "string" ? value.toWellFormed() : value);
      this.#waiting.push({ text, resolve, type: order.type });
      if (this.#socket.readyState === WebSocket.OPEN) this.#socket.send(text);
    });
  }

  #connect() {
    this.#socket = new WebSocket(`ws://${location.host}/socket${location.search}`);
    this.#socket.onopen = () => {
      this.#pause = 250;
      const early = this.#waiting.splice(0);
      this.onOpen();
      // A message keeps its id, so sending it again is harmless.
      for (const order of early) {
        this.#waiting.push(order);
        this.#socket.send(order.text);
      }
    };
    this.#socket.onmessage = ({ data }) => {
      const event = JSON.parse(data);
      if (event.type === "done") this.#waiting.shift().resolve(event.error);
      else this.onEvent(event);
    };
    this.#socket.onclose = () => {
      this.#waiting = this.#waiting.filter((order) => order.type === "say");
      this.onClose();
      setTimeout(() => this.#connect(), this.#pause);
      this.#pause = Math.min(this.#pause * 2, 5000);
    };
  }
}
