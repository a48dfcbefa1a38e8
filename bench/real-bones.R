# The real skeletons that the studies of sex estimation use, from the folder that DIMORPHIA_DATA names.

if (!dir.exists(file.path(Sys.getenv("DIMORPHIA_DATA"), "osteometrics"))) {
  message("DIMORPHIA_DATA does not point to the real data, so this study is skipped.")
  quit()
}

read_bones <- function(folder, name) {
  bones <- read.csv(file.path(Sys.getenv("DIMORPHIA_DATA"), folder, name))
  names(bones)[names(bones) == "Sex"] <- "sex"
  bones[bones$sex != "", ]
}
howells <- read_bones("osteometrics", "howells.csv")
goldman <- read_bones("osteometrics", "goldman.csv")
cranial <- c("GOL", "XCB", "BBH", "ZYB", "NPH", "MDH", "OBH", "NLB", "FRC")
limb <- c("LHML", "LHEB", "LHHD", "LRML", "LFML", "LFEB", "LFHD", "LTML", "BIB")

hips <- read_bones("pelvis", "bruzek.csv")[c(3, 7:17)]
hips[-1] <- lapply(hips[-1], function(x) {
  ordered(x, if ("0" %in% x) c("F", "0", "M") else c("f", "i", "m"))
})

quietly <- function(code) suppressWarnings(suppressMessages(code))
