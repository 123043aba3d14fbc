// Watches the built-ins that read numbers from text. If one would round, the script starts again
// with exact numbers.
(wouldRound, restart) => {
  const watch = (read) =>
    function (value, radix) {
      if (new.target) return Reflect.construct(read, arguments, new.target);
      if (arguments.length === 0) return read();
      const number = read(value, radix);
      if (number > 9007199254740991 || number < -9007199254740991) return typeof value === "number" ? number : restart();
      return typeof value === "string" && value.length > 15 && wouldRound(value.toWellFormed()) ? restart() : number;
    };
  const Float = Number;
  Float.parseInt = globalThis.parseInt = watch(parseInt);
  Float.parseFloat = globalThis.parseFloat = watch(parseFloat);
  Float.prototype.constructor = globalThis.Number = Object.setPrototypeOf(watch(Float), Float);
  Number.prototype = Float.prototype;
};
