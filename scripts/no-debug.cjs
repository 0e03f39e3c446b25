// Stands in for the `debug` package in the bundle.
const off = () => Object.assign(() => {}, { enabled: false })
module.exports = Object.assign(off, { default: off })
