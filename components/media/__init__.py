"""Pictures as training reads them: face sets, stacks and sheets, and the finder that frames them."""
