# Times one operation of bnlearn, as benchmarks/timing.py times the others: operation, folder, limit.
# Prints the median seconds, the megabytes by which the process grew, and for hc the BIC reached.
arguments <- commandArgs(TRUE)
source(file.path(dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE))), "bnlearn.R"))

megabytes <- function(field) {
  as.numeric(gsub("\\D", "", grep(field, readLines("/proc/self/status"), value = TRUE))) / 1024
}
timed <- function(work) {
  started <- Sys.time()
  result <<- suppressWarnings(work())
  as.numeric(Sys.time() - started, units = "secs")
}

operation <- arguments[1]
scale <- 1
if (operation == "rbn") {
  network <- read.bif(arguments[2])
  work <- function() rbn(network, 100000)
} else {
  data <- read_codes(file.path(arguments[2], "data.csv"))
  work <- function() hc(data)
}
invisible(gc())
cat("5", file = "/proc/self/clear_refs")
before <- megabytes("VmRSS")
times <- timed(work)
if (operation == "bootstrap") {
  # Replicates are independent, so a few are timed where 200 would take too long.
  replicates <- max(1, min(200, floor(4 / times)))
  work <- function() boot.strength(data, R = replicates, algorithm = "hc")
  scale <- 200 / replicates
  if (replicates > 1) times <- timed(work)
}
if (times < 2) times <- replicate(max(3, min(200, floor(0.5 / timed(work)))), timed(work))
bic <- if (operation == "hc") suppressWarnings(score(result, data)) else "nan"
cat(median(times) * scale, megabytes("VmHWM") - before, format(bic, digits = 15))
