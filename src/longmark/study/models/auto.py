from longmark.study.models.linear import LOGISTIC as AUTO
